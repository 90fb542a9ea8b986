import { Module } from "@nestjs/common";

import { taxRate } from "../config";
import { StockModule } from "../stock/stock.module";
import { OrdersController } from "./orders.controller";
import { OrdersService } from "./orders.service";

@Module({
  imports: [StockModule],
  controllers: [OrdersController],
  providers: [OrdersService, taxRate],
})
export class OrdersModule {}
