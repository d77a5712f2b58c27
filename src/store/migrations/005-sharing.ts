export default `
  alter table berth.groups
    add column tenant text,
    add column suspended_by text,
    add column shielded_until timestamptz,
    add column consumed jsonb not null default '{}';

  create table berth.usage (
    tenant text collate "C" primary key,
    used   jsonb not null,
    at     timestamptz not null
  );

  create table berth.orders (
    id       text collate "C" primary key,
    given_by text not null,
    given_at timestamptz not null,
    -- Null for a suspension of the queue.
    nodes    jsonb,
    start_at timestamptz,
    end_at   timestamptz,
    ended_by text,
    ended_at timestamptz,

    constraint window_is_whole check (num_nulls(nodes, start_at, end_at) in (0, 3))
  );
`;
