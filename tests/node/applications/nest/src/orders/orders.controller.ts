import { Controller, Get, Param } from "@nestjs/common";

import { OrdersService } from "./orders.service";

@Controller("orders")
export class OrdersController {
  constructor(private orders: OrdersService) {}

  @Get(":name")
  quote(@Param("name") name: string) {
    return { price: this.orders.price(name) };
  }
}
