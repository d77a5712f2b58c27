import { expect, test } from "vitest";
import { inFormWords } from "./draft.ts";

test.for([
  ["shapes/0/roles/0/requests/memory: bad", "shape-1, memory: bad"],
  ["shapes/1/roles/2/count: bad; shapes/1/roles: worse", "shape-2, count: bad; shape-2: worse"],
  ["shapes/0/roles/0/requests: bad", "shape-1, requests: bad"],
  ["No shape fits now.", "No shape fits now."],
])("the form says %s as %s", ([detail, words]) => expect(inFormWords(detail!)).toBe(words));
