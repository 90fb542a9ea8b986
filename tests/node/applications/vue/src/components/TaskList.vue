<script setup lang="ts">
import { useTasks } from "@/useTasks";
import TaskItem from "./TaskItem.vue";

const { tasks, add } = useTasks();
</script>

<template>
  <ul>
    <TaskItem v-for="title in tasks" :key="title" :title="title" />
  </ul>
  <button @click="add('rest')">Add</button>
</template>
