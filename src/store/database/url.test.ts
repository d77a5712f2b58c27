import { expect, test } from "vitest";
import { parseDatabaseUrl } from "./url.ts";

test.each([
  ["postgres://db/berth", {}, ["db 5432"]],
  ["postgresql://a:1,b,[::1]:3/berth\n", {}, ["a 1", "b 5432", "::1 3"]],
  ["postgres:///berth?host=a,b&port=7", {}, ["a 7", "b 7"]],
  ["postgres://berth@/berth?host=/run/postgresql", {}, ["/run/postgresql 5432"]],
  ["postgres://%2Frun%2Fpostgresql/berth", {}, ["/run/postgresql 5432"]],
  ["postgres:///berth", { PGHOST: "a,b", PGPORT: "1,2" }, ["a 1", "b 2"]],
  ["postgres://", {}, ["localhost 5432"]],
])("%j with %j leads to %j", (url, env, addresses) => {
  expect(parseDatabaseUrl(url, env).addresses.map(({ host, port }) => `${host} ${port}`)).toEqual(addresses);
});

test.each([
  ["p%40ss%2F%3A", "p@ss/:"],
  ["p@ss:w,rd", "p@ss:w,rd"],
  ["100% sure+", "100% sure+"],
])("the password %j is %j", (written, password) => {
  expect(parseDatabaseUrl(`postgres://me:${written}@a,b/my%20db?connect_timeout=3`, {}).config).toEqual({
    user: "me",
    password,
    database: "my db",
    connectionTimeoutMillis: 3000,
  });
});

test.each([
  ["target_session_attrs=standby", /Berth writes/],
  ["connect_timeout=soon", /whole number/],
  ["sslMode=verify-full", /must spell sslmode/],
  ["ssl-mode=require", /must spell sslmode/],
  ["sslmode=require&ssl_root_cert=/etc/ca.crt", /must spell sslrootcert/],
  ["sslrootcert=system&sslmode=require", /needs sslmode=verify-full/],
])("%s is refused", (parameters, cause) => {
  expect(() => parseDatabaseUrl(`postgres://db/berth?${parameters}`, {})).toThrow(cause);
});
