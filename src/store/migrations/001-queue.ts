export default `
  create table berth.leadership (
    only_row      boolean primary key default true check (only_row),
    epoch         bigint not null default 0,
    last_id       bigint not null default 0,
    last_sequence bigint not null default 0
  );
  insert into berth.leadership default values;

  create table berth.groups (
    id            bigint primary key,
    namespace     text not null,
    name          text not null,
    lone          boolean not null,
    state         text not null,
    size          integer,
    priority      integer not null,
    sequence      bigint,
    attempt       integer not null,
    succeeded     integer not null,
    owners        jsonb not null,
    requests      jsonb not null,
    time_limit_ms bigint,
    created_at    timestamptz not null,
    queued_at     timestamptz,
    started_at    timestamptz,
    ended_at      timestamptz,
    outcome       text,

    constraint known_state
      check (state in ('provisional', 'queued', 'starting', 'running', 'finished', 'cancelled')),
    constraint known_outcome
      check (outcome in ('Succeeded', 'Failed', 'TimeLimit', 'Deleted', 'Abandoned')),
    constraint attempts_count_from_one
      check (attempt >= 1),
    constraint started_has_start
      check (state not in ('starting', 'running') or started_at is not null),
    constraint end_only_when_over
      check ((state in ('finished', 'cancelled')) = (ended_at is not null)),
    constraint over_has_outcome
      check (ended_at is null or outcome is not null),
    constraint outcome_decides_state
      check (ended_at is null or (state = 'cancelled') = (outcome in ('Deleted', 'Abandoned')))
  );
  create index groups_by_end on berth.groups (ended_at, id) where ended_at is not null;
  create index groups_ended_by_name on berth.groups (namespace, name) where ended_at is not null;

  create table berth.members (
    uid       text collate "C" primary key,
    group_id  bigint not null references berth.groups on delete cascade,
    node      text,
    dismissed boolean not null
  );
  create index members_by_group on berth.members (group_id);

  create table berth.history (
    group_id bigint not null references berth.groups on delete cascade,
    id       bigint generated always as identity,
    at       timestamptz not null,
    event    text not null,
    message  text not null,
    primary key (group_id, id)
  );
`;
