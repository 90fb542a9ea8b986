import { useEffect, useState } from "react";

import { fetchProducts, type Product } from "@/api";
import logo from "../logo.svg";
import { Price } from "./Price";

export function Catalog() {
  const [products, setProducts] = useState<Product[]>([]);
  useEffect(() => void fetchProducts().then(setProducts), []);
  return (
    <ul>
      <img src={logo} alt="" />
      {products.map(({ name, cents }) => (
        <li key={name}>
          <b>{name}</b> <Price cents={cents} />
        </li>
      ))}
    </ul>
  );
}
