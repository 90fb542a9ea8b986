export const TAX_RATE = "TAX_RATE";

export const taxRate = { provide: TAX_RATE, useValue: 0.25 };
