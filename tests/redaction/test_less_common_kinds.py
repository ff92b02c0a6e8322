"""Secrets in less common places, and example passwords in docs."""

import pytest

from onward.redaction import mask
from onward.redaction.examples import is_example
from onward.redaction.scanning import mask_in_bulk

WORD, RANDOM = "plum-tree", "h4Kq9ZtB2mXw" * 2
LINES = {
    WORD: [
        r"net use Z: \\nas\share /user:ada § /persistent:no",
        r"net use \\nas\share § /user:ada",
        "nmcli dev wifi connect Home password §",
        "snmpwalk -v2c -c § switch",
        "rocommunity § default",
        "stats auth ada:§",
        "smbclient //nas/share -U 'ada%§'",
        "lftp -u ada,§ files",
        "signtool sign /f a.pfx /p § a.exe",
        "mc alias set store https://example.com ada §",
        "+password: >-\n+  §\n+port: 80",
        "     9→password: |\n    10→  §\n    11→port: 80",
        '{"ParameterKey": "DBPassword", "ParameterValue": "§"}',
        'Dim password As String = "§"',
        'props.put("mail.smtp.password", "§");',
        "[mail.example.com]:587 ada@example.com:§",
        'password <- "§"',
        'new PDO($dsn, "ada", "§");',
        'mysqli_connect("db", "ada", "§", "shop");',
        'WiFi.begin(ssid, "§");',
        "env.API_KEY = '§'",
        "page.fill('#password', '§')",
        "page.getByLabel('Password').fill('§')",
        "user,password\nada,§\nbob,\neve,§",
        '\ufeffPassword;Name\r\n"§";"a;b"\r\n§;c\r\n',
    ],
    RANDOM: [
        "rootpw §",
        "dotnet nuget push a.nupkg -k § -s feed",
        "api_keys:\n  - §\n  - §\nport: 80",
        'tokens = ["§", "§"]',
        '+SECRET_KEY = (\n+    "§"\n+)',
        'jwtKey := []byte("§")',
        '"encrypt": "§"',
        r'buildConfigField "String", "API_KEY", "\"§\""',
        'request.setValue("§", forHTTPHeaderField: "X-API-Key")',
        'if (password === "§") {',
        'apiKey.equals("§")',
        'DBI->connect($dsn, "ada", "§");',
        "SESSION_ID=§",
        "PHPSESSID: §",
        'api_key <- "§"',
        '{"d": "§", "p": "§", "kty": "RSA"}',
        "https://mainnet.infura.io/v3/§",
    ],
    RANDOM * 2: ['new BasicAWSCredentials(id, "§")', "Client(sid, '§')"],
    "md5" + "0a1b" * 8: ['"ada" "§"'],
    "plum tree dances": ['psk="§"'],
    "AGFkYQBwbHVt": ["AUTH PLAIN §"],
}


@pytest.mark.parametrize(("secret", "line"), [(k, each) for k in LINES for each in LINES[k]])
def test_the_secret_goes_and_the_rest_stays(secret, line):
    text = line.replace("§", secret)
    masked = mask(text)
    placeholder = masked[line.index("§") :].partition("]")[0] + "]"

    assert masked == line.replace("§", placeholder) == mask_in_bulk(text) == mask(masked)


@pytest.mark.parametrize(
    "text",
    [
        'PASSWORD_HASHER = "argon2id"\nTOKEN_ALGORITHM=HS256',
        "process.env.API_KEY = 'not-needed'",
        "grep -rn password src/auth2\npytest -k test_password_reset_with_2_factors",
        'if token == "utf-8" or key == "sha256" or password == "":',
        'button.connect(self, "clicked", "on_click2")',
        f"cache_keys:\n  - {RANDOM}\napi_keys:\n  - name_of_the_first_key",
        'request.setValue("application/json", forHTTPHeaderField: "Accept")',
        "SESSION_ID=0b1c2d3e-1111-4222-8333-444455556666",
        f'{{"session_id": "{RANDOM}", "d": "{RANDOM}"}}',
        "connect(\n    user,password\n    host,port\n)",
        "tokens <- next_token\nAUTH PLAIN mechanism",
        r"net use Z: \\nas\share /user:ada *",
    ],
)
def test_what_only_looks_like_them_stays(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    ("value", "path", "content", "expected"),
    [
        ("hunter2", "docs/login.md", "§", True),
        ("MyP@ssw0rd123", "login.py", '"""Call\nlogin(password="§")\n"""', True),
        ("s3cr3t", "login.ts", ' * login({password: "§"})', True),
        ("hunter2", "login.py", '"""Such as §."""\nPASSWORD = "§"', False),
        ("hunter2", "docs/compose.yml", "PASSWORD=§", False),
        ("Plumtree2031!", "README.md", "§", False),
    ],
)
def test_only_a_stock_password_in_prose_is_an_example(value, path, content, expected):
    assert is_example(value, path, content.replace("§", value).encode()) is expected
