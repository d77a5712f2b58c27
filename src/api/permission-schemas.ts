import { z } from "zod";
import { Namespace } from "../http/schemas.ts";
import { LONGEST_NAME } from "./schemas.ts";

/** The verbs by which a person changes something. */
export const ACTIONS = {
  groups: ["suspend", "resume", "top", "extend", "cancel"],
  holds: ["create", "patch", "delete"],
  queue: ["suspend", "resume"],
  maintenances: ["create", "delete"],
} as const;
export type Actions = typeof ACTIONS;

export const PermissionsPath = z.object({ resource: z.enum(Object.keys(ACTIONS) as (keyof Actions)[]) });

export const PermissionsQuery = z.strictObject({
  namespace: Namespace.optional().describe(
    "The namespace to ask about, or else all of them. The queue and maintenances belong to none.",
  ),
  name: z
    .string()
    .min(1)
    .max(LONGEST_NAME)
    .optional()
    .describe("A group's name, or a hold's or maintenance's id, for roles that have `resourceNames`"),
});

export const Permissions = z.object({
  verbs: z
    .array(z.enum(Object.values(ACTIONS).flat()))
    .describe("The actions that the caller may take. Verbs that only read are left out."),
});
