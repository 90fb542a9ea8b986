import { mount } from "@vue/test-utils";

import TaskItem from "./TaskItem.vue";

test("marks what is done", () => {
  const item = mount(TaskItem, { props: { title: "cook", done: "" } });
  expect([item.text(), item.classes()]).toEqual(["Cook", ["done"]]);
});
