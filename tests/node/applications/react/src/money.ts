export const SYMBOL = "$";

export const format = (cents: number): string => SYMBOL + (cents / 100).toFixed(2);

export const sum = (amounts: number[]): number => amounts.reduce((all, one) => all + one, 0);
