// The new epoch fences off a hub of the release that is still running.
export default `
  update berth_hub.tenure set holder = null, epoch = epoch + 1;
  alter table berth_hub.tenure
    add column seat         text,
    add column url          text,
    add column certificates text[],
    add column expires_at   timestamptz,
    add constraint holder_is_whole check (num_nulls(holder, seat, url, certificates, expires_at) in (0, 5));
`;
