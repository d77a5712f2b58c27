insert into berth_provider.features values ('matlab', 4);

insert into berth_provider.leases values
  ('matlab', 'a', 'east', 2, 'vision/train', 'held', '2027-01-15 12:00:00+00', '{"server": "a"}'),
  ('matlab', 'b', 'east', 0, '', 'closed', '2027-01-15 12:01:00+00', '{}');
