import { Inject, Injectable, NotFoundException } from "@nestjs/common";

import { TAX_RATE } from "../config";
import { StockService } from "../stock/stock.service";

@Injectable()
export class OrdersService {
  constructor(
    private stock: StockService,
    @Inject(TAX_RATE) private rate: number,
  ) {}

  price(name: string): number {
    if (!this.stock.count(name)) throw new NotFoundException(name);
    return 100 * (1 + this.rate);
  }
}
