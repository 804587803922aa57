// Writing users' names and values into code, where they must stay data.

const RESERVED = /^(class|default|for|from|function|if|import|in|is|new|return|var|with)$/;

/** This server's address as the browser reaches it, with any path prefix. */
export const serverAddress = () => new URL(".", location.href).href.replace(/\/$/, "");

/** A variable's name for something that the reader's program knows. */
export function identifier(name) {
  const plain = name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "_")
    .replace(/^_|_$/g, "");
  return /^[a-z]/.test(plain) && !RESERVED.test(plain) ? plain : `the_${plain || "value"}`;
}

/** From pairs of a name and code. It reads alike in JSON, JavaScript and Python. */
export const objectOf = (pairs, quote = JSON.stringify) =>
  `{${pairs.map(([name, code]) => `${quote(name)}: ${code}`).join(", ")}}`;

export function asPython(value) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "object") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(asPython).join(", ")}]`;
  return objectOf(Object.entries(value).map(([name, each]) => [name, asPython(each)]));
}
