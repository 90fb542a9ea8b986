import { format } from "@/money";
import "./price.css";

export function Price({ cents }: { cents: number }) {
  return <span className="price">{format(cents)}</span>;
}
