// Reads just enough of Terraform's language to find a file's variables. Coder can only tell them after an import,
// when a secret has already been sent, and it never shows a sensitive variable's default.

/** The file cannot be Terraform. The message holds nothing of its text. */
export class HCLError extends Error {
  readonly offset: number;

  constructor(message: string, offset: number) {
    super(message);
    this.offset = offset;
  }
}

/** A string is `computed` if it has an interpolation or a directive. */
export type Token =
  | { type: "word" | "number" | "string" | "mark" | "computed"; text: string }
  | { type: "group"; text: string; tokens: Token[] };

const MAX_DEPTH = 100;
const CLOSERS: Record<string, string> = { "{": "}", "[": "]", "(": ")" };
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

const IGNORED = /[^\S\n]+|(?:#|\/\/)[^\n]*|\/\*[^]*?\*\//y;
const WORD = /[\p{ID_Start}_][\p{ID_Continue}-]*/uy;
const NUMBER = /\d+(?:\.\d+)?(?:[eE][-+]?\d+)?/y;
const HEREDOC = /<<-?[\p{ID_Start}_][\p{ID_Continue}-]*\r?\n/uy;
const ESCAPE = /\\(?:u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|.)/y;
const LITERAL_OPENER = /\$\$\{|%%\{/y;
const OPENER = /[$%]\{/y;
const PLAIN = /[^"\\$%\n]+/y;
const LINE = /[^\n]*\n?/y;

/** Takes the indentation that all lines share off each of them, as `<<-` does. */
function dedent(text: string): string {
  const lines = text.split("\n");
  const indents = lines.map((line) => line.search(/\S/)).filter((indent) => indent >= 0);
  const shared = indents.reduce((least, indent) => Math.min(least, indent), Infinity);
  return lines.map((line) => (line.trim() ? line.slice(shared) : line)).join("\n");
}

function unescaped(escape: string): string {
  const letter = escape.charAt(1);
  if (escape.length > 2) return String.fromCodePoint(Number.parseInt(escape.slice(2), 16));
  return ESCAPES[letter] ?? letter;
}

class Scanner {
  readonly #text: string;
  #at = 0;
  #depth = 0;

  constructor(text: string) {
    this.#text = text;
  }

  /** The tokens up to the bracket that closes `opener`, or without one up to the end. */
  tokens(opener = ""): Token[] {
    const start = this.#at - 1;
    if (++this.#depth > MAX_DEPTH) throw new HCLError(`brackets nest more than ${MAX_DEPTH} deep`, start);
    const tokens: Token[] = [];
    for (;;) {
      if (this.#take(IGNORED)) continue;
      const next = this.#text.charAt(this.#at);
      if (next === (CLOSERS[opener] ?? "")) break;
      if (next === "") throw new HCLError(`this ${opener} is never closed`, start);
      if ("}])".includes(next)) throw new HCLError(`this ${next} has no matching bracket`, this.#at);
      tokens.push(this.#token());
    }
    this.#at++;
    this.#depth--;
    return tokens;
  }

  #peek(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    return pattern.exec(this.#text)?.[0];
  }

  #take(pattern: RegExp): string | undefined {
    const found = this.#peek(pattern);
    this.#at += found?.length ?? 0;
    return found;
  }

  #token(): Token {
    const start = this.#at;
    const word = this.#take(WORD);
    if (word) return { type: "word", text: word };
    const number = this.#take(NUMBER);
    if (number) return { type: "number", text: number };
    const heredoc = this.#take(HEREDOC);
    if (heredoc) return this.#heredoc(heredoc, start);
    if (this.#text.startsWith("/*", start)) throw new HCLError("this comment is never closed", start);
    const text = this.#text.charAt(this.#at++);
    if (text === '"') return this.#quoted(start);
    return CLOSERS[text] ? { type: "group", text, tokens: this.tokens(text) } : { type: "mark", text };
  }

  /** The next piece of a string's text. Undefined for an interpolation or a directive. */
  #piece(): string | undefined {
    if (!this.#take(OPENER))
      return this.#take(PLAIN) ?? this.#take(LITERAL_OPENER)?.slice(1) ?? this.#text.charAt(this.#at++);
    this.tokens("{");
    return undefined;
  }

  #quoted(start: number): Token {
    const pieces: (string | undefined)[] = [];
    while (!this.#take(/"/y)) {
      if (this.#peek(/\n|$/y) !== undefined)
        throw new HCLError("this string does not end on its line", start);
      const escape = this.#take(ESCAPE);
      pieces.push(escape ? unescaped(escape) : this.#piece());
    }
    return { type: pieces.includes(undefined) ? "computed" : "string", text: pieces.join("") };
  }

  #heredoc(opening: string, start: number): Token {
    const marker = opening.replace(/^<<-?/, "").trim();
    const pieces: (string | undefined)[] = ["\n"];
    while (pieces.at(-1) !== "\n" || this.#peek(LINE)?.trim() !== marker) {
      if (this.#at >= this.#text.length) throw new HCLError("this heredoc is never closed", start);
      pieces.push(this.#piece());
    }
    this.#take(/[^\n]*/y);
    const text = pieces.slice(1).join("");
    return {
      type: pieces.includes(undefined) ? "computed" : "string",
      text: opening.startsWith("<<-") ? dedent(text) : text,
    };
  }
}

/** Throws HCLError. */
export function tokenize(text: string): Token[] {
  return new Scanner(text).tokens();
}

const isMark = (token: Token | undefined, marks: string) =>
  token?.type === "mark" && marks.includes(token.text);

/** Splits at any of these marks, by default into the statements of a file or block. */
export function split(tokens: Token[], marks = "\n"): Token[][] {
  const parts: Token[][] = [[]];
  for (const token of tokens) {
    if (isMark(token, marks)) parts.push([]);
    else parts.at(-1)?.push(token);
  }
  return parts.filter((part) => part.length > 0);
}

const KEYWORDS = new Map<string, unknown>([
  ["true", true],
  ["false", false],
  ["null", null],
]);

/** Whether a name stands outside quotes as a value, as in `type = string`. Terraform 0.11 had no such thing. */
export function hasBareValue(tokens: Token[]): boolean {
  return tokens.some((token, index) =>
    token.type === "group"
      ? hasBareValue(token.tokens)
      : token.type === "word" && !KEYWORDS.has(token.text) && isMark(tokens[index - 1], "="),
  );
}

/** Terraform's fractions are more exact than ours, so only whole numbers are multiplied, as in `8 * 60 * 60`. */
function productOf(expression: Token[]): number | undefined {
  if (!/^\d+( \* \d+)+$/.test(expression.map(({ text }) => text).join(" "))) return undefined;
  const product = split(expression, "*").reduce((so, [factor]) => so * Number(factor?.text), 1);
  return Number.isSafeInteger(product) ? product : undefined;
}

function valueOfGroup(opener: string, tokens: Token[]): unknown {
  const flat = split(tokens).flat();
  if (opener === "(") return literalOf(flat);
  if (opener === "[") {
    const items = split(flat, ",").map(literalOf);
    return items.includes(undefined) ? undefined : items;
  }
  const entries = split(tokens, ",\n").map(([key, mark, ...value]) => {
    const isPlain = key?.type !== "group" && key?.type !== "computed" && isMark(mark, "=:");
    return [key?.text, isPlain ? literalOf(value) : undefined];
  });
  return entries.some(([, value]) => value === undefined) ? undefined : Object.fromEntries(entries);
}

/** The value of an expression that is written out, or is a product. Undefined for one that Terraform must compute. */
export function literalOf(expression: Token[]): unknown {
  const isNegative = isMark(expression[0], "-");
  const [token, more] = isNegative ? expression.slice(1) : expression;
  if (!token || more) return productOf(expression);
  if (token.type === "number") return Number(token.text) * (isNegative ? -1 : 1);
  if (isNegative) return undefined;
  if (token.type === "group") return valueOfGroup(token.text, token.tokens);
  if (token.type === "word") return KEYWORDS.get(token.text);
  return token.type === "string" ? token.text : undefined;
}
