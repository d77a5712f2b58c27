import type { Fit } from "../../src/api/capacity-schemas.ts";
import { Badge, type Tone } from "../ui/badge.tsx";
import { Button } from "../ui/button.tsx";
import { Field } from "../ui/form.tsx";
import { resourceLabel } from "../ui/resources.ts";
import { When } from "../ui/when.tsx";
import { newRole, type RoleDraft, rolePath, type ShapeDraft, shapeLabel } from "./draft.ts";

const VERDICTS: Record<Fit["fits"], readonly [Tone, string]> = {
  now: ["good", "Fits now"],
  later: ["reserved", "Fits later"],
  never: ["bad", "Never fits"],
};

interface ShapeProps {
  readonly index: number;
  readonly shape: ShapeDraft;
  /** Those that get a field of their own. */
  readonly resources: readonly string[];
  readonly fit: Fit | undefined;
  /** It is the only one, so its last role must stay. */
  readonly alone: boolean;
  readonly onChange: (shape: ShapeDraft) => void;
}

export function ShapeFields({ index, shape, resources, fit, alone, onChange }: ShapeProps) {
  return (
    <fieldset class="shape">
      <legend>{shapeLabel(index)}</legend>
      <div class="roles">
        {shape.map((role, at) => (
          <div class="fields" key={role.key}>
            <RoleFields
              path={rolePath(index, at)}
              role={role}
              resources={resources}
              onChange={(it) => onChange(shape.with(at, it))}
            />
            {(!alone || shape.length > 1) && (
              <Button look="plain" onPress={() => onChange(shape.toSpliced(at, 1))}>
                Remove
              </Button>
            )}
          </div>
        ))}
        <Button look="link" onPress={() => onChange([...shape, newRole()])}>
          Add pods of another size
        </Button>
      </div>
      <output class="verdict">{fit && <Verdict {...fit} />}</output>
    </fieldset>
  );
}

interface RoleProps extends Pick<ShapeProps, "resources"> {
  readonly path: string;
  readonly role: RoleDraft;
  readonly onChange: (role: RoleDraft) => void;
}

function RoleFields({ path, role, resources, onChange }: RoleProps) {
  return (
    <>
      <Field
        label="Pods"
        name={`${path}/count`}
        size="short"
        inputMode="numeric"
        value={role.count}
        onEdit={(count) => onChange({ ...role, count })}
      />
      {resources.map((resource) => (
        <Field
          key={resource}
          label={`${resourceLabel(resource)} each`}
          name={`${path}/requests/${resource}`}
          size="short"
          value={role.requests[resource] ?? ""}
          onEdit={(quantity) => onChange({ ...role, requests: { ...role.requests, [resource]: quantity } })}
        />
      ))}
      <Field
        label="Other requests"
        name={`${path}/other`}
        placeholder="berth.dev/matlab=1"
        value={role.other}
        onEdit={(other) => onChange({ ...role, other })}
      />
    </>
  );
}

function Verdict({ fits, estimatedStart, message }: Fit) {
  const [tone, label] = VERDICTS[fits];
  return (
    <>
      <Badge tone={tone}>{label}</Badge>{" "}
      {fits === "later" && estimatedStart && <When time={estimatedStart} due />}
      <small>{message}</small>
    </>
  );
}
