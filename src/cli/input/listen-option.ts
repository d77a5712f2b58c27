import { InvalidArgumentError, Option } from "commander";
import { ADDRESS_RULE, type Address, parseAddress } from "../../config/address.ts";

export function listenOption(description: string, usual?: string): Option {
  const option = new Option("--listen <host:port>", description).argParser(addressArgument);
  return usual === undefined ? option : option.default(addressArgument(usual), usual);
}

function addressArgument(text: string): Address {
  const address = parseAddress(text);
  if (!address) throw new InvalidArgumentError(`It ${ADDRESS_RULE}.`);
  return address;
}
