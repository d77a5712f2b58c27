# For `--selection`: the cheapest cluster where the job starts within half an hour, or else the one where it starts first.
- algorithm: constraint
  filter: wait <= 1800
  minimize: state.price
- algorithm: earliest
