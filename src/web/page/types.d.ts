// The page's own types. Those of the API's records are generated, in records.d.ts.

type AnyRecord = { [Type in keyof Records]: Records[Type] & { type: Type } }[keyof Records];
/** What every record with a cost has. */
type Priced = Pick<Records["task"], "fresh" | "cost_usd" | "unpriced_tokens">;
/** What may stand inside an element. Whatever is falsy is left out. */
type Child = Node | string | false | null | undefined | Child[];
type Attributes = Record<
  string,
  string | number | boolean | null | undefined | ((event: Event) => unknown)
>;
/** Fetches what a tab shows, and draws it. */
type Refresh = () => Promise<void>;
