import { once } from "node:events";
import type { Socket } from "node:net";
import { Duplex } from "node:stream";
import { connect as startTls } from "node:tls";
import { Client, type Dispatcher, WebSocket } from "undici";
import { SECOND } from "../core/base/duration.ts";
import { ApiError } from "../kube/client/client.ts";
import { Transport } from "../kube/client/transport.ts";
import { type Installation, isReady } from "./installation.ts";

const API_PORT = 8080;
const OPEN_WITHIN_MS = 30 * SECOND;

/** A frame is a channel's number and then its bytes. The first on each channel holds only the port. */
const PROTOCOL = "v4.channel.k8s.io";
const DATA_CHANNEL = 0;

/** A way to the API of an installation's scheduler, its hub or one of its providers. */
export interface Tunnel {
  readonly url: URL;
  readonly dispatcher: Dispatcher;
  /** One more connection, for plain HTTP. */
  dial(): Promise<Socket>;
  close(): Promise<void>;
}

/**
 * Forwards a port, as kubectl does, but opens none here. A request travels encrypted as far as the pod's
 * node. The API server's proxy for Services would not do: it drops the `Authorization` header.
 */
export async function openTunnel(installation: Installation, component: string): Promise<Tunnel> {
  const { namespace, connection } = installation;
  const pods = await installation.pods(component);
  // One that is not ready can at least say why.
  const pod = pods.find(isReady) ?? pods.find(({ status }) => status?.containerStatuses?.[0]?.state?.running);
  if (!pod) throw new Error(`no ${component} pod is running in namespace "${namespace}"`);
  const [container] = pod.spec.containers;
  const port = container?.ports?.find(({ name }) => name === "api")?.containerPort ?? API_PORT;
  const path = `/api/v1/namespaces/${namespace}/pods/${pod.metadata.name}/portforward?ports=${port}`;
  const secure = container?.readinessProbe?.httpGet?.scheme === "HTTPS";

  const closing = new AbortController();
  const transport = new Transport(connection, closing.signal);
  async function dial(): Promise<Socket> {
    const { pool, headers } = await transport.session();
    const address = connection.server.replace(/\/+$/, "") + path;
    // Not as the WebSocket's own headers, which would join an impersonated user's groups into one.
    const dispatcher = pool.compose(
      (dispatch) => (request, handler) =>
        dispatch({ ...request, headers: { ...headers, ...request.headers } }, handler),
    );
    const socket = new WebSocket(address, { protocols: PROTOCOL, dispatcher });
    const stream = streamOver(socket);
    const signal = AbortSignal.timeout(OPEN_WITHIN_MS);
    await Promise.race([once(socket, "open", { signal }), once(socket, "error")]);
    if (socket.readyState !== WebSocket.OPEN) throw await whyRefused(installation, path);
    // The API server has vouched for the pod, whose certificate names only its Service.
    return (secure ? startTls({ socket: stream, rejectUnauthorized: false }) : stream) as Socket;
  }

  const url = new URL(`http://127.0.0.1:${port}`);
  const dispatcher = new Client(url, {
    connect: (_, done) =>
      void dial().then(
        (socket) => done(null, socket),
        (error) => done(error, null),
      ),
  });
  return {
    url,
    dispatcher,
    dial,
    async close() {
      closing.abort();
      await Promise.all([dispatcher.destroy(), transport.destroy()]);
    },
  };
}

function streamOver(socket: WebSocket): Duplex {
  const stream = new Duplex({
    read() {},
    write(bytes: Buffer, _encoding, done) {
      socket.send(Buffer.concat([Buffer.of(DATA_CHANNEL), bytes]));
      done();
    },
    destroy(error, done) {
      socket.close();
      done(error);
    },
  });
  const greeted = new Set<number>();
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => {
    const frame = Buffer.from(data);
    const [channel, bytes] = [frame.readUInt8(), frame.subarray(1)];
    if (!greeted.has(channel)) greeted.add(channel);
    else if (channel === DATA_CHANNEL) stream.push(bytes);
    else stream.destroy(new Error(bytes.toString()));
  };
  socket.onclose = () => stream.push(null);
  return stream;
}

/** A WebSocket never tells why it failed. A plain request is refused for the same cause, or else as no upgrade. */
async function whyRefused({ client }: Installation, path: string): Promise<unknown> {
  const error = await client.get(path).catch((error: unknown) => error);
  return error instanceof ApiError && error.status === 400
    ? new Error("the API server cannot forward a port to its pod")
    : error;
}
