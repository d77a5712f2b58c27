// As much of Protocol Buffers as the kubelet's small messages need.

const [VARINT, DELIMITED] = [0, 2];

/** A field that holds a string, or a message of these fields. A map's entry is a message of a key and a value. */
export function field(number: number, ...parts: (string | Buffer)[]): Buffer {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([varint(number * 8 + DELIMITED), varint(content.length), content]);
}

/** The contents of each string or message that has this number. */
export function fieldsOf(message: Buffer, number: number): Buffer[] {
  const found: Buffer[] = [];
  let at = 0;
  const next = (): number => {
    const byte = message.readUInt8(at++);
    return byte < 128 ? byte : byte - 128 + 128 * next();
  };
  while (at < message.length) {
    const [tag, length] = [next(), next()];
    if (tag % 8 === VARINT) continue;
    if (tag % 8 !== DELIMITED) throw new Error(`a field has the wire type ${tag % 8}`);
    if (tag >> 3 === number) found.push(message.subarray(at, at + length));
    at += length;
  }
  return found;
}

export function textOf(message: Buffer, number: number): string {
  return fieldsOf(message, number).join("");
}

function varint(value: number): Buffer {
  return value < 128 ? Buffer.of(value) : Buffer.concat([Buffer.of(128 + (value % 128)), varint(value >> 7)]);
}
