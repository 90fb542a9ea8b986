import { ref } from "vue";

export function useTasks() {
  const tasks = ref(["shop"]);
  return { tasks, add: (title: string) => tasks.value.push(title) };
}
