import { Injectable } from "@nestjs/common";

@Injectable()
export class StockService {
  count(name: string): number {
    return name === "tea" ? 3 : 0;
  }

  report(): string {
    return "in stock";
  }
}
