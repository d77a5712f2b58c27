// Others' documents are kept as JSON text, since json and jsonb cannot take every string that JSON can.
export default `
  create table berth_hub.tenure (
    only_row      boolean primary key default true check (only_row),
    holder        uuid,
    epoch         bigint not null default 0,
    last_sequence bigint not null default 0
  );
  insert into berth_hub.tenure default values;

  create table berth_hub.clusters (
    name          text collate "C" primary key,
    secret_hash   text,
    registered_at timestamptz not null,
    reported_at   timestamptz,
    state         text,

    constraint state_has_a_time check ((state is null) = (reported_at is null))
  );

  create table berth_hub.tokens (
    name        text collate "C" primary key,
    secret_hash text not null,
    namespaces  text[] not null,
    created_at  timestamptz not null
  );

  create table berth_hub.jobs (
    id           text collate "C" primary key,
    sequence     bigint not null unique,
    namespace    text not null,
    name         text not null,
    kind         text not null,
    submitter    text collate "C",
    key          text collate "C" unique,
    digest       text,
    state        text not null check (state in
                   ('waiting', 'assigned', 'accepted', 'queued', 'running', 'succeeded', 'failed', 'cancelled')),
    cluster      text collate "C",
    shape        text,
    message      text,
    cancelling   boolean not null,
    decisions    integer not null,
    submitted_at timestamptz not null,
    updated_at   timestamptz not null,

    constraint has_a_cluster_unless_waiting check (state = 'cancelled' or (state = 'waiting') = (cluster is null)),
    constraint cancelling_awaits_its_cluster check (not cancelling or state in ('accepted', 'queued', 'running'))
  );
  create index on berth_hub.jobs (submitter, sequence) where submitter is not null;

  create table berth_hub.contents (
    job_id text collate "C" primary key references berth_hub.jobs on delete cascade,
    terms  text not null,
    cargo  text not null
  );

  create table berth_hub.decisions (
    job_id   text collate "C" references berth_hub.jobs on delete cascade,
    -- A later decision takes the slot of the oldest.
    slot     smallint,
    number   integer not null,
    decision text not null,

    primary key (job_id, slot)
  );
`;
