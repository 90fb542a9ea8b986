const RATE = 0.2;

export const withTax = (cents) => Math.round(cents * (1 + RATE));
