"""The quick rules for a password that is known by its place in a command, a call or a line."""

from onward.redaction import contexts
from onward.redaction.patterns import BARE, QUOTED, STRING, VALUE, Rule, after, in_command

_USER = r"""[^\s:"']{0,100}"""
# What follows the user in an argument, which may have begun with the quote `q`.
_REST = rf"""(?P<secret>(?(q)[^"'\n]++|(?:{QUOTED}|{BARE})))"""
IN_COMMANDS = (
    in_command(
        "curl|https?|xh",
        r""" (?:-[a-zA-Z]{0,4}[uUa] ?|--(?:proxy-)?user[ =]|--auth[ =])(?P<q>["'])?"""
        + _USER
        + ":",
        _REST,
    ),
    in_command(r"mysql[a-z]{0,6}|mariadb[a-z-]{0,6}|7za?|rar|unrar", r"\s-p"),
    in_command(r"sshpass", r"(?<=sshpass) -p ?"),
    in_command(
        r"(?:docker|podman|buildah|skopeo|oras|registry|az|oc|cf) (?:acr )?login"
        r"|mongo[a-z]{0,7}|security [a-z-]{0,30}(?:password|keychain)",
        r"\s-[pw][ =]",
    ),
    in_command(
        r"curl", r"""\s(?:-u ?|--user[ =])["']?""", r"""(?P<secret>[\w-]{16,300}+):["']?(?!\S)"""
    ),
    in_command(r"redis-cli|valkey-cli", r"\s-a "),
    in_command(r"sqlcmd|bcp|ipmitool|mosquitto_[ps]ub|ssh-keygen", r"\s-P ?|(?<=\w) -N (?=[\"'])"),
    in_command(r"(?:un)?zip", r"(?<=zip)(?: -\w{1,5}){0,4} -P ?"),
    in_command(r"snmp[a-z]{3,8}", r"\s-[cAX] ?"),
    in_command(r"nmcli", r"\s(?:password|[\w-]{1,30}\.psk) "),
    in_command(r"net use", r"\s/u(?:ser)?:\S{1,100} |\s\\\\\S{1,200} ", rf"(?!/){VALUE}"),
    in_command(r"ldap[a-z]{3,6}", r"\s-w ?"),
    in_command(
        r"smbclient|rpcclient|lftp", r"""\s-[uU] ?(?P<q>["'])?[^\s%,"']{1,100}[%,]""", _REST
    ),
    after(r"""\.(?:pfx|p12)["']? (?:[-/]\w{1,3} [^\s|;&]{1,80} ){0,3}[-/]p """),
    after(r"\b(?:alias set|host add) \S{1,60} https?://\S{1,200} \S{1,100} "),
    Rule("API key", r"\s-k ", r"(?P<secret>[A-Za-z0-9]{24,}+)(?!\S)", contexts.is_generated),
    in_command(
        r"htpasswd",
        r"(?<=htpasswd)(?= (?:-\w+ ){0,4}-\w*b)(?: -C \d+| -\w+)++(?: [^\s|>;&]++){1,2} (?![|>;&])",
    ),
    in_command(
        r"(?:gh|wrangler|pulumi) (?:secret|config) set", r"\s(?:-b ?|--body[ =]|--secret \S{1,80} )"
    ),
    in_command(
        r"secret set|put-parameter|create-secret|put-secret-value",
        r"\s--(?:value|secret-string)[ =]",
    ),
    after(
        r"\b(?:rabbitmqctl (?:add_user|change_password) \S{1,60}|vault login|requirepass"
        r"|r[ow]community6?|snmp-server community|wpa_passphrase \S{1,60}"
        r"|masterauth|mysqladmin [^\n]{0,60} password) +"
    ),
    after(r"\bsudo -s [^\n<]{0,80}<<< ?|\bsudo -s <<< ?|\bconvertto-securestring (?:-string )?"),
    after(r"\bnet user \S{1,60} ", rf"(?!/){VALUE}"),
    after(
        r"\b(?:getconnection|mysqli?_p?connect|new (?:mysqli|pdo))\(",
        r"[^\n,]{1,200}, ?[^\n,]{1,60}, ?" + STRING,
    ),
    Rule(  # an address, a user and a password
        "password",
        r"connect\(",
        r"""[^\n,()]{1,200}, ?["'][\w.@-]{1,60}["'], ?""" + STRING,
        contexts.is_unlike_words,
        is_guess=True,
    ),
    Rule(  # a client's key, alone or after an id
        "API key",
        r"(?:client|credentials?|auth)\(",
        r"""(?:[^\n,()]{1,80}, ?)?["'](?P<secret>[A-Za-z0-9+/]{32,300}+=*)["']\)""",
        contexts.is_generated,
        r"""(?:[^\n,()]+, ?)?["'][A-Za-z0-9+/]{8}""",
    ),
    after(r"\bwifi(?:multi)?\.(?:begin|softap|addap)\(", r"[^\n,()]{1,60}, ?" + STRING),
    after(  # a script fills in a form
        r"""password["'\]]{1,3}\)\.(?:fill|type|send_?keys)\("""
        r"""|\.(?:fill|type)\(["'][^\n,]{0,30}password["'\]]{1,3}, ?""",
        STRING,
    ),
    after(r"\bstats auth [\w.-]{1,60}:"),  # HAProxy
    after(r"\]:(?:25|465|587|2525)[ \t]+[\w.@+-]{1,100}:", r"(?P<secret>\S++)(?=\r?$)"),  # Postfix
    after(
        r"""(?:mnemonic|seed[_ ]?phrase)["']? ?[=:] ?["']?""",
        r"(?P<secret>[a-z]{3,8}(?: [a-z]{3,8}){11,23})",
    ),
    after(r"\s-[a-z]{0,10}pass[a-z]{0,4} pass:|\bopenssl [^\n]{0,100} -k "),
    Rule(
        "password",
        r"""\b(?:identified (?:with \w{1,30} )?by(?: password)?|with (?:login """
        r"""|encrypted )?password) +""",
        STRING,
        contexts.is_sql_password,
        is_guess=True,
    ),
    after(r"\b(?:machine|default)\s[^\n]{0,80}\s*\blogin +\S{1,100}\s+password +"),
    after(
        r"\b(?:echo|printf) (?:-n )?",
        rf"{VALUE}(?= ?\| ?(?:sudo -S|(?:sudo )?chpasswd|gh secret set|(?:docker"
        rf"|podman) secret create"
        r"|wrangler secret put|[^\n|]{0,200}--(?:password-stdin|with-token)|passwd --stdin))",
    ),
    Rule(
        "secret",
        r"""--from-literal[= ]["']?[\w.-]{1,60}=""",
        VALUE,
        contexts.is_kubernetes_secret,
        is_guess=True,
    ),
    Rule(
        "password",
        r"""(?:\bauth ?= ?|basicauth|\.login|credentials?"""
        r"""|authentication)[(\[] ?["'][^"'\n]{1,80}["'], ?""",
        STRING,
        contexts.is_argument,
        is_guess=True,
    ),
    Rule(
        "password",
        r":(?:[1-6]?[56]\d{3}|\*):[\w*-]{1,63}:[\w*.@-]{1,63}:",
        VALUE,
        contexts.is_pgpass,
        is_guess=True,
    ),
    after(r"\bjdbc:oracle:\w{3,4}:\w{1,60}/|\bsqlplus \w{1,60}/", r"(?P<secret>[^\s@]++)"),
    Rule(
        "password",
        ":",
        r"(?<=\w:)(?P<secret>[^\s:]{3,100})@(?:tcp|unix)\(",
        contexts.is_url_password,
        r"[^\s:]{3,100}@(?:tcp|unix)\(",
    ),
    Rule(
        "password hash",
        r"\$(?:2[aby]|apr1|[156y]|argon2i?d?)\$|SCRAM-SHA-256\$\d{1,7}:",
        r"[\w./$=,+]{20,}+(?:(?<==):[\w/+]{43}=)?",
        is_shape=True,
        is_guess=True,
    ),
    Rule("password hash", r"\bmd5[0-9a-f]{32}", r"(?![\w.])", is_shape=True, is_guess=True),
)
