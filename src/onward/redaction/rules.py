"""The quick rules: Onward's own patterns for secrets, used wherever text is redacted."""

from onward.redaction import contexts
from onward.redaction.patterns import (
    BARE,
    LAST_WORD,
    NAME,
    NEXT_LINE,
    NO_LOOKUP,
    OPENER,
    QUOTED,
    SIGN,
    STRING,
    TYPE,
    VALUE,
    WORD,
    WRAP,
    Rule,
    after,
    by_prefix,
    in_command,
)

_SHAPES = (
    Rule(
        "private key",
        "-----BEGIN ",
        r"[A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r"""(?:(?:(?!-----)[\w\s+/=:,\\"'#>|→.()-]){0,20000}+-----END [A-Z ]{1,50}-----"""
        r"|(?:(?:[\s>|→#]|\\[nr]|\d{1,6}(?=[\t→])){1,60}+[A-Za-z0-9+/=]{20,}+)+"
        r"(?:\n[A-Za-z0-9+/]{1,19}=+)?)",
        contexts.is_key_block,
        is_shape=True,
    ),
    Rule(
        "private key",
        "LS0tLS1CRUdJTi",
        r"(?=\w{0,16}(?:UFJJVkFU|BSSVZBVE|QUklWQVRF))[\w+/=]++",
        is_shape=True,
    ),
    Rule("private key", r"private-lines: \d+\s", r"\s?(?P<secret>(?:[\w+/=]{4,}+\r?\n)++)"),
    by_prefix(
        "API key",
        r"sk-(?:ant|proj|svcacct|admin|or)-|[sr]k_(?:live|test|prod)_|AIza|GOCSPX-|whsec_",
    ),
    by_prefix(
        "access token",
        r"gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt|cbt|oas|sa)[-_]|xox[a-z][-.]|xapp-\d|pypi-Ag"
        r"|AGE-SECRET-KEY-1|ya29\.|do[opr]_v1_|shp(?:at|ss|ca|pa)_|dckr_pat_|sntry[su]_|lin_api_"
        r"|sq0(?:atp|csp)-|ATATT3|PMAK-|NRAK-|tskey-|sb_secret_|pscale_(?:tkn|pw)_|xkeysib-|atlasv1\.",
    ),
    by_prefix(
        "API key",
        r"(?:sk|xai|pplx|key|pul|fw)-|(?:sk|gsk|r8|re|sbp|ntn|secret|pcsk|lsv2|rnd|nfp"
        r"|phx)_|SG\.|nvapi-|tvly-",
        is_common=True,
    ),
    by_prefix(
        "access token",
        r"(?:npm|hf|glc|figd|rubygems|bkua|fm2|ops|napi)_|hv[sbr]\.|dp\.(?:st|pt|sa)\."
        r"|dapi|1//0|AKCp|EAA[A-Z]",
        is_common=True,
    ),
    Rule(
        "AWS key",
        r"\b(?:AKIA|ASIA)",
        rf"(?:[A-Z0-9]{{16}}|[A-Z0-9]{{0,15}}{WRAP}(?=[A-Z]*\d)[A-Z0-9]{{1,16}})\b",
        is_shape=True,
    ),
    Rule(
        "JWT",
        r"\beyJ",
        rf"(?:[\w-]|{WRAP}){{8,2000}}+\.(?:{WRAP})?(?:eyJ|ey?\s|\.)(?:[\w-]|{WRAP}){{8,20000}}+"
        rf"\.(?:[\w-]{{0,7}}{WRAP})?[\w-]{{8,}}+(?:\.[\w-]{{8,}}+)*",
        is_shape=True,
    ),
    Rule("access token", r":AA", r"(?<=\d{8}:AA)[\w-]{30,}+", is_shape=True),  # Telegram
    Rule(
        "access token",
        r"\b[MNO][A-Za-z0-9]{23,25}\.",
        r"[\w-]{6}\.[\w-]{27,}+",
        contexts.is_token_not_name,
        is_shape=True,
    ),
    Rule(
        "API key",
        r"\b(?:SK[0-9a-f]{32}|[0-9a-f]{32}-us\d\d?|\w{3}\dQ~[\w.~-]{31,34}"
        r")",
        r"(?![\w-])",
        is_shape=True,
    ),
)

_IN_URLS = (
    Rule(
        "webhook",
        r"hooks\.slack\.com/[a-z]+/|/api/webhooks/|\.office\.com/webhook[a-z0-9]*/|/hooks/catch/"
        r"|/bot/v2/hook/|/with/key/|/(?:web)?hooks?/",
        r"(?P<secret>[\w/@-]{12,}+)",
        contexts.is_webhook,
    ),
    Rule(
        "password",
        r"://[^\s:/@]{0,100}:",
        r"""(?!\d{1,5}(?:[/?"',)]|\s))(?P<secret>(?:(?!://)[^\s"`]){1,300})@(?=[\w\[${/])""",
        contexts.is_url_password,
    ),
    Rule(
        "credential",
        "://",
        r"(?P<secret>[\w.~%+=-]{16,300}+)(?::[\w-]{0,20})?@",
        contexts.is_generated,
        r"[\w.~%+=-]{16,}[:@]",
    ),
    Rule(
        "credential",
        r"[?&;](?:[a-z-]{0,8}signature|sig|key|code|auth|jwt|sas|ticket|session_?(?:id)?"
        r"|sid|appid)=",
        r"(?P<secret>[\w%+/=.~-]{12,}+)",
        contexts.is_generated,
    ),
)

_IN_HEADERS = (
    Rule(
        "credential",
        rf"""authorization{SIGN}["'`]?(?:[a-z-]{{3,12}}\s+)?|\bbearer\s+""",
        r"(?P<secret>[\w.~+/=:|-]{8,}+[(\[]?)",
        contexts.is_credential,
    ),
    Rule(
        "credential",
        rf"""(?:auth{SIGN}["']?|\bbasic )""",
        r"(?P<secret>[A-Za-z0-9+/]{8,}+=*)",
        contexts.is_encoded_login,
    ),
    Rule(
        "cookie",
        r"""(?:cookie(?:["']?(?::| =) *["']?|["'], *["']?| ["']?)|\s-b ["']?)[\w.-]{1,50}=""",
        r"""(?P<secret>(?:"[\w+/=.%:-]++"|(?:(?!\\[rn])[^\s"'`;])*+)(?:; ?[\w.-]{1,50}="""
        r"""(?:"[\w+/=.%:-]++"|(?:(?!\\[rn])[^\s"'`;])*+))*+)""",
        contexts.is_cookie,
        is_guess=True,
    ),
)

_USER = r"""[^\s:"']{0,100}"""
_IN_COMMANDS = (
    in_command(
        "curl|https?|xh",
        r""" (?:-[a-zA-Z]{0,4}[uUa] ?|--(?:proxy-)?user[ =]|--auth[ =])(?P<q>["'])?"""
        + _USER
        + ":",
        rf"""(?P<secret>(?(q)[^"'\n]++|(?:{QUOTED}|{BARE})))""",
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
    in_command(r"ldap[a-z]{3,6}", r"\s-w ?"),
    in_command(r"smbclient|rpcclient", rf"\s-U ?{_USER}%"),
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
        r"|masterauth|mysqladmin [^\n]{0,60} password) +"
    ),
    after(r"\bsudo -s [^\n<]{0,80}<<< ?|\bsudo -s <<< ?|\bconvertto-securestring (?:-string )?"),
    after(r"\bnet user \S{1,60} ", rf"(?!/){VALUE}"),
    after(r"""\bgetconnection\([^\n,]{1,200}, ?[^\n,]{1,60}, ?""", STRING),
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
        r"\$(?:2[aby]|apr1|[156y]|argon2i?d?)\$",
        r"[\w./$=,+]{20,}+",
        is_shape=True,
        is_guess=True,
    ),
)

_SIGNING_KEYS = (
    after(
        r"\b(?:jwt\.(?:sign|verify|encode|decode)|createhmac|(?:aes|des)\.(?:en|de)crypt)\(",
        r"""(?:\{[^\n]{0,200}?\}|[^\n,(){}]{1,80}), ?b?""" + STRING,
    ),
    after(
        r"\b(?:hmac\.new|fernet|secretkeyspec|signwith|hmac256|hmacshakeyfor|signedstring"
        r"|cookieparser)\(",
        r"(?:b|\[\]byte\(|SignatureAlgorithm\.\w{5}, ?)?" + STRING,
    ),
)

_IN_OUTPUT = (
    Rule(
        "secret",
        r"\b(?:unseal|recovery|root|master|secret|access|license) (?:key|code)(?: \d\d?)?: +"
        r"|sonar\.login ?= ?",
        VALUE,
        contexts.is_generated,
    ),
    Rule(
        "password",
        r"\b(?:temporary|generated|initial|one-time|new) (?:[a-z]{1,12} )?password ",
        r"[^\n:=]{1,60}: +(?P<secret>\S{8,100}+)(?=\r?$)",
        contexts.is_printed_password,
        is_guess=True,
    ),
)

_BY_NAME = (
    Rule("secret", rf"{NAME}{TYPE}?{SIGN}", OPENER + VALUE, contexts.is_assigned, NO_LOOKUP),
    Rule("secret", "passw(?:or)?d=", VALUE, contexts.is_assigned, r"\w{1,4}\."),
    Rule(
        "secret",
        rf"""{LAST_WORD}["']? ?[:=](?: \()?\r?\n +""",
        STRING + r"(?! ?:)",
        contexts.is_paired,
        r"""["']""",
    ),
    Rule(
        "secret",
        rf"{LAST_WORD}[`*]{{0,2}} +\| +",
        VALUE + r"(?= +\|)",
        contexts.is_directive,
        is_guess=True,
    ),
    Rule(
        "secret",
        rf"(?:key|auth|salt|pepper|_pat|dsn)s?{SIGN}",
        OPENER + VALUE,
        contexts.is_assigned,
        r"""["']?[\w+/=:-]{16}""",
        is_guess=True,
    ),
    Rule(  # YAML's blocks and phrases
        "secret",
        rf"{LAST_WORD}: +",
        r"(?:[|>][+-]?\r?\n(?P<indent> {1,40}+))?(?P<secret>(?(indent)[^\n]++(?:\n"
        r"(?P=indent)[^\n]++)*+"
        r"|[a-z]{3,20}(?: [a-z]{3,20}){2,7}(?=\r?$)))",
        contexts.is_yaml_text,
        r"(?:[|>][+-]?\r?\n|[a-z]{4,20} [a-z]{3,20} )",
        is_guess=True,
    ),
    Rule(
        "secret",
        rf"{LAST_WORD}(?: [^<>\n]{{1,60}}\")?>",
        r"(?:<!\[CDATA\[)?(?P<secret>[^<\n]{4,2000}?)(?:\]\]>)?</",
        contexts.is_paired,
    ),
    Rule(  # a name and a value as two fields: Kubernetes, .NET, Terraform, property lists
        "secret",
        rf"""{LAST_WORD}(?:["']?(?:,? ?|,?{NEXT_LINE})["']?(?:value"""
        rf"""|default)["']? *[=:] *|</(?:key|name)>\s*<(?:string|value)>"""
        r"""|["']>|" \{\s*(?:(?:type|description|sensitive) [^\n]{0,150}\n\s*){0,3}default *= *)""",
        rf"(?P<secret>(?<=>)[^<\n]{{4,500}}(?=</(?:string|value|entry|prop))|(?<!>)"
        rf"(?:{QUOTED}|{BARE}))",
        contexts.is_paired,
    ),
    Rule(
        "secret",
        rf"""{LAST_WORD}["'], ?""",
        STRING + r"(?=\s?\))",
        contexts.is_second_argument,
        r"""["']""",
        is_guess=True,
    ),
    Rule(
        "secret",
        rf"""{WORD}(?:\(|["']?[\])]? (?:\|\||\?\?|\?:|or) )""",
        STRING,
        contexts.is_given_in_code,
        r"""["']""",
        is_guess=True,
    ),
    Rule(
        "secret",
        r"""(?:--|\s-)[a-z-]{0,20}(?:pass(?:w(?:or)?d|phrase)?|secret|token|key)(?: +|["'], )""",
        VALUE,
        contexts.is_flag_value,
        is_guess=True,
    ),
    Rule(
        "secret",
        rf"\b(?:env|setenv|setx|set|set -[gxu]+|#?define) +[\w./:-]{{0,60}}{LAST_WORD} +",
        VALUE,
        contexts.is_set_by_command,
        is_guess=True,
    ),
    Rule(
        "secret",
        rf"{LAST_WORD}[`*]{{0,2}}(?: (?:for|of) [\w@.-]{{1,30}}(?: \w{{1,20}})?(?: is"
        rf"|:))?(?: is| was| to| is now| is:)?[ \t]+",
        VALUE,
        contexts.is_directive,
        r"""(?:["'`]|[^\s(\[{]{0,20}[0-9!@#])""",
        is_guess=True,
    ),
    Rule(
        "password",
        r"\b(?:the|my|our) (?:[a-z]{1,12} )?password is ",
        r"(?P<secret>[a-z]{8,40})(?=[.,]?(?:$| and | for ))",
        contexts.is_argument,
        is_guess=True,
    ),
    after(
        r"(?:密码|密钥|口令|パスワード|비밀번호) ?(?:是|为|は|：|:|=) ?", r"(?P<secret>[!-~]{6,}+)"
    ),
)

RULES = (*_SHAPES, *_IN_URLS, *_IN_HEADERS, *_IN_COMMANDS, *_SIGNING_KEYS, *_IN_OUTPUT, *_BY_NAME)
