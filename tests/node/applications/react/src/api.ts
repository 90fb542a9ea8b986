export interface Product {
  name: string;
  cents: number;
}

export const Limits = { page: 20 };

export async function fetchProducts(): Promise<Product[]> {
  return (await fetch("/products")).json();
}
