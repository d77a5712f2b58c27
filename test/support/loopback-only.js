// Keeps a real SDK in this process from any other host, even if it ignores the endpoint that it was given.
// It is JavaScript so that a child process can load it with --import.
import { Socket } from "node:net";

const LOOPBACK = ["127.0.0.1", "::1", "localhost"];
const { connect } = Socket.prototype;

Socket.prototype.connect = function (...args) {
  // Node passes its own calls' arguments as one array.
  const [first, second] = args.flat();
  const host = typeof first === "object" ? first.host : second;
  if (typeof host !== "string" || LOOPBACK.includes(host)) return connect.apply(this, args);
  process.nextTick(() => this.destroy(new Error(`a test tried to reach ${host}`)));
  return this;
};
