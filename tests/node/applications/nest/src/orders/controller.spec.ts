import { Test } from "@nestjs/testing";

import { OrdersController } from "./orders.controller";
import { OrdersService } from "./orders.service";

test("passes the price on", async () => {
  const providers = [{ provide: OrdersService, useValue: { price: () => 7 } }];
  const module = await Test.createTestingModule({
    controllers: [OrdersController],
    providers,
  }).compile();
  expect(module.get(OrdersController).quote("tea")).toEqual({ price: 7 });
});
