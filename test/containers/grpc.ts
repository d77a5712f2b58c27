import { once } from "node:events";
import { mkdir } from "node:fs/promises";
import { type ClientHttp2Session, createServer, type IncomingHttpHeaders } from "node:http2";
import { dirname } from "node:path";
import { buffer } from "node:stream/consumers";

// gRPC on a Unix socket, for calls of one message each way.

const CONTENT_TYPE = { "content-type": "application/grpc" };
const PREFIX_BYTES = 5;
const [OK, UNKNOWN] = [0, 2];
export const UNIMPLEMENTED = 12;

export class GrpcError extends Error {
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

/** @param method `/package.Service/Method` */
type Answer = (method: string, request: Buffer) => Promise<Buffer>;

/** Serves for as long as the process lives, and does not keep it alive. */
export async function serveGrpc(socket: string, answer: Answer): Promise<void> {
  const server = createServer(async (request, response) => {
    response.writeHead(200, CONTENT_TYPE);
    try {
      const reply = await answer(request.url, (await buffer(request)).subarray(PREFIX_BYTES));
      response.addTrailers({ "grpc-status": OK });
      response.end(framed(reply));
    } catch (error) {
      const code = error instanceof GrpcError ? error.code : UNKNOWN;
      response.addTrailers({ "grpc-status": code, "grpc-message": encodeURI((error as Error).message) });
      response.end();
    }
  });
  await mkdir(dirname(socket), { recursive: true });
  await once(server.listen(socket).unref(), "listening");
}

export async function callGrpc(
  session: ClientHttp2Session,
  method: string,
  request: Buffer,
): Promise<Buffer> {
  const stream = session.request({ ":method": "POST", ":path": method, te: "trailers", ...CONTENT_TYPE });
  // An error with no reply comes in the headers.
  const outcome: IncomingHttpHeaders = {};
  for (const event of ["response", "trailers"]) stream.on(event, (some) => Object.assign(outcome, some));
  const reply = await buffer(stream.end(framed(request)));
  const code = Number(outcome["grpc-status"] ?? UNKNOWN);
  if (code !== OK) throw new GrpcError(code, decodeURIComponent(`${outcome["grpc-message"]}`));
  return reply.subarray(PREFIX_BYTES);
}

function framed(message: Buffer): Buffer {
  const prefix = Buffer.alloc(PREFIX_BYTES);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}
