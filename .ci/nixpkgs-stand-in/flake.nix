{
  description = "Offline stand-in for nixpkgs: builds with the host's cargo. Not nixpkgs.";
  outputs =
    _:
    let
      lib = {
        genAttrs =
          names: f:
          builtins.listToAttrs (
            map (name: {
              inherit name;
              value = f name;
            }) names
          );
        removePrefix =
          p: s:
          let
            n = builtins.stringLength p;
          in
          if builtins.substring 0 n s == p then builtins.substring n (-1) s else s;
        licenses.mit.spdxId = "MIT";
      };
      # A closed argument set: a misspelt attribute is an evaluation error.
      buildRustPackage =
        system:
        {
          pname,
          version,
          src,
          cargoLock,
          meta,
          __darwinAllowLocalNetworking,
          dontCargoUseSystemLibs ? false,
        }:
        let
          inherit (builtins.fromTOML (builtins.readFile cargoLock.lockFile)) package;
        in
        # Real nixpkgs needs cargoLock.outputHashes for anything without a checksum.
        assert builtins.all (p: !(p ? source) || p ? checksum) package;
        derivation {
          name = "${pname}-${version}";
          inherit system src __darwinAllowLocalNetworking;
          PATH = builtins.getEnv "STANDIN_PATH";
          vendor = builtins.getEnv "STANDIN_VENDOR";
          # The host's `cc` is a link through /etc, which the sandbox lacks.
          CC = "gcc";
          RUSTFLAGS = "-Clinker=gcc";
          builder = "/bin/sh";
          args = [
            "-ec"
            ''
              cp -r $src source; chmod -R u+w source; cd source
              export CARGO_HOME=$TMPDIR/cargo; mkdir $CARGO_HOME
              printf '[source.crates-io]\nreplace-with="v"\n[source.v]\ndirectory="%s"\n' $vendor >$CARGO_HOME/config.toml
              # As the Rust hook of nixpkgs does since November 2026.
              ${if dontCargoUseSystemLibs then "" else "export AWS_LC_SYS_USE_SYSTEM=1"}
              cargo test --frozen
              cargo build --frozen
              install -D target/debug/${meta.mainProgram} $out/bin/${meta.mainProgram}
            ''
          ];
        }
        // {
          inherit meta;
        };
    in
    {
      inherit lib;
      legacyPackages = lib.genAttrs [ "x86_64-linux" "aarch64-linux" "aarch64-darwin" ] (system: {
        rustPlatform.buildRustPackage = buildRustPackage system;
        mkShell =
          { inputsFrom, packages }:
          derivation {
            inherit system inputsFrom packages;
            name = "shell";
            builder = "/bin/sh";
          };
        cargo-deny = "cargo-deny";
        clippy = "clippy";
        rustfmt = "rustfmt";
      });
    };
}
