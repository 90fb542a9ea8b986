import { useState } from "react";

import { sum } from "@/money";

export function useCart() {
  const [amounts, setAmounts] = useState<number[]>([]);
  return { total: sum(amounts), add: (cents: number) => setAmounts([...amounts, cents]) };
}
