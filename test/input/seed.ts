// For a longer search: INPUT_SEED=7 INPUT_ROUNDS=10 npm test -- test/input
export const SEED = Number(process.env.INPUT_SEED ?? 1);
export const ROUNDS = Number(process.env.INPUT_ROUNDS ?? 1);
