import { StockService } from "./stock.service";

test("reports", () => expect(new StockService().report()).toBe("in stock"));
