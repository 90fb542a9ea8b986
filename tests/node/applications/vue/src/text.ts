export const capital = (text: string): string => text[0].toUpperCase() + text.slice(1);

export const plural = (count: number): string => (count === 1 ? "task" : "tasks");
