import { Test } from "@nestjs/testing";

import { OrdersController } from "./orders.controller";
import { OrdersModule } from "./orders.module";

test("quotes with tax", async () => {
  const module = await Test.createTestingModule({ imports: [OrdersModule] }).compile();
  expect(module.get(OrdersController).quote("tea")).toEqual({ price: 125 });
});
