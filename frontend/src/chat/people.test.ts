import { expect, test } from "vitest";
import { userFor } from "./customers";
import { userInWords } from "./people";

test("a customer whom the owner has made up is named as the owner", () => {
  expect(userInWords(userFor({ sub: "7" }))).toBe("The owner, as customer 7");
  expect(userInWords(userFor({}))).toBe("The owner, as a visitor");
});
