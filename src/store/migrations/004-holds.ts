export default `
  create table berth.holds (
    id            text collate "C" primary key,
    namespace     text not null,
    shape         text not null,
    topology      jsonb not null,
    -- Not jsonb, which would reorder the keys that tell two roles apart.
    slots         json not null,
    start_at      timestamptz not null,
    expires_at    timestamptz not null,
    until         timestamptz not null,
    time_limit_ms bigint,
    borrows       boolean not null,
    claimed_pods  integer not null,
    group_id      bigint,

    constraint booked_past_expiry check (until >= expires_at)
  );
`;
