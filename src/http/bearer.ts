import type { IncomingHttpHeaders } from "node:http";

export function bearerIn({ authorization = "" }: IncomingHttpHeaders): string | undefined {
  return /^Bearer +(\S+)$/i.exec(authorization)?.[1];
}
