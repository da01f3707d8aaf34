# In your flake, whose lock then pins the version:
#   inputs.agy-search.url = "github:<OWNER>/agy-search/v0.6.0";
# Pass `inputs` through extraSpecialArgs, import this module, switch, and run once:
#   claude mcp add agy -s user -- agy-search
{ inputs, pkgs, ... }:
{
  home.packages = [ inputs.agy-search.packages.${pkgs.stdenv.hostPlatform.system}.default ];

  # `agy-search setup` cannot write settings that home-manager owns, so they are declared here.
  programs.claude-code = {
    enable = true;
    settings = builtins.fromJSON (
      builtins.readFile "${inputs.agy-search}/packaging/claude-code/settings-reroute.json"
    );
  };
}
