import { expect, test } from "vitest";
import { selfReviewedAccess, withoutIdentity } from "./self-review.ts";

test("a caller's token travels with none of Berth's own credentials", async () => {
  const own = { ca: "ca", cert: "cert", key: "key", token: "token", headers: { "impersonate-user": "root" } };
  const bare = withoutIdentity({ server: "https://127.0.0.1:1", credentials: async () => own });
  expect(await bare.credentials!()).toEqual({ ca: "ca" });
});

test("nobody gets in through a proxy that takes every token for its own user", async () => {
  const postAs = async <T>() => ({ status: { userInfo: { username: "admin" }, allowed: true } }) as T;
  await expect(selfReviewedAccess({ postAs }).check({ authorization: "Bearer any" })).rejects.toMatchObject({
    status: 503,
    message: expect.stringContaining("accepts any"),
  });
});
