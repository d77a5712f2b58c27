insert into berth.holds values (
  'h', 'vision', '2×1', '{"required": "rack"}',
  '[{"role": {"requests": {"cpu": 1000, "pods": 1}, "perpetual": false, "nodeRules": {}},
     "labels": {"app": "train"}, "nodes": ["gpu-1", "gpu-1"]}]',
  '2027-01-15 12:00:00+00', '2027-01-15 12:01:00+00', '2027-01-15 12:16:00+00', null, false, 0, null);
