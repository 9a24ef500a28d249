// Figures and times, written as the terminal writes them.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const cents = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const moment = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
});

/** @param {number} amount */
export const count = (amount) => compact.format(amount).replace("K", "k");

/** @param {number} amount */
export const dollars = (amount) =>
  amount > 0 && amount < 0.01 ? `$${amount.toFixed(4)}` : cents.format(amount);

/** A `+` means that some tokens have no price. @param {Omit<Priced, "fresh">} spend */
export function cost({ cost_usd, unpriced_tokens }) {
  if (cost_usd === null) return unpriced_tokens ? "unpriced" : "–";
  return dollars(cost_usd) + (unpriced_tokens ? "+" : "");
}

/** @param {string} time */
export const clock = (time) => moment.format(new Date(time));

/** @param {string} name */
export const words = (name) => name.replaceAll("_", " ");

/** @param {string} path */
export const lastPart = (path) => path.split("/").pop() || path;

/** @param {number} share */
export const percent = (share) => `${(Math.min(share, 1) * 100).toFixed(2)}%`;
