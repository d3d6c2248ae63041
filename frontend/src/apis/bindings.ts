/** A fixed argument's expression as a choice from a list, for those expressions that have one. */

export const CUSTOMER = {
  "{{ user.claims.sub }}": "The signed-in customer's id",
  "{{ user.claims.email }}": "The signed-in customer's email",
  "{{ user.claims.name }}": "The signed-in customer's name",
};

export const CUSTOMERS_ID = "{{ user.claims.sub }}";

/** Undefined for a text or any other expression. */
export function choiceOf(expression: string): string | undefined {
  const tidy = expression.trim().replace(/^\{\{\s*(.*?)\s*\}\}$/, "{{ $1 }}");
  return Object.keys(CUSTOMER).find((each) => each === tidy);
}

/** The argument that most likely says whose data it is. */
export const likeliest = (names: string[]) =>
  names.find((name) => /customer|user|account|member|client|owner/i.test(name)) ?? names[0] ?? "";
