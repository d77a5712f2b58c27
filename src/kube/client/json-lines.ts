import { StringDecoder } from "node:string_decoder";

/** Parses one JSON value a line. Chunks may end anywhere, even inside a character. */
export async function* jsonLines<T>(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<T> {
  const decoder = new StringDecoder("utf8");
  let unfinished = "";
  for await (const chunk of chunks) {
    const lines = decoder.write(chunk).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) if (line.trim()) yield parse(line);
  }
  if (unfinished.trim()) yield parse(unfinished);
}

function parse<T>(line: string): T {
  try {
    return JSON.parse(line);
  } catch {
    // The parser's own message quotes the text, and a pod's spec can hold secrets.
    throw new SyntaxError("the stream holds a line that is not JSON");
  }
}
