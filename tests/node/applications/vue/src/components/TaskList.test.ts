import { mount } from "@vue/test-utils";

import TaskList from "./TaskList.vue";

test("adds a task", async () => {
  const list = mount(TaskList);
  await list.get("button").trigger("click");
  expect(list.findAll("li").map((item) => item.text())).toEqual(["Shop", "Rest"]);
});
