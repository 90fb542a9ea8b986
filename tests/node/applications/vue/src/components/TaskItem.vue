<script setup lang="ts">
import { capital } from "@/text";
import type { TaskProps } from "../types";

defineProps<TaskProps>();
</script>

<template>
  <li :class="{ done }">{{ capital(title) }}</li>
</template>
