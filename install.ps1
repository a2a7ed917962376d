<#
.SYNOPSIS
Installs, upgrades or removes `agent`, without administrator rights. See docs/install.md.
.PARAMETER Source
A checkout, a git URL, or a release archive (a .tar.gz file or URL). Without one, the checkout that
holds this script is built. Run it again to upgrade.
.PARAMETER Prefix
The programs go in its bin folder. The default is %LOCALAPPDATA%\Programs\openjiuwen.
.PARAMETER Sha256
The archive's hash. The default is the one in the SHA256SUMS beside it.
.PARAMETER Uninstall
Removes the program, and keeps settings and conversations.
#>
[CmdletBinding(PositionalBinding = $false)]
param(
    [Parameter(Position = 0)] [string] $Source,
    [ValidateNotNullOrEmpty()] [string] $Prefix,
    [ValidateNotNullOrEmpty()] [string] $Sha256,
    [switch] $Uninstall
)

$ErrorActionPreference = 'Stop'
# Windows PowerShell downloads many times slower while it draws a bar.
$ProgressPreference = 'SilentlyContinue'

function Resolve-Place($Path) {
    $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path)
}

$Names = 'agent', 'openjiuwen'
$Exe = if ($env:OS -eq 'Windows_NT') { '.exe' } else { '' }
if (-not $Prefix) {
    $Prefix = Join-Path ([Environment]::GetFolderPath('LocalApplicationData', 'DoNotVerify')) 'Programs/openjiuwen'
}
$Prefix = Resolve-Place $Prefix
$Bin = Join-Path $Prefix 'bin'
# Lists the hash of each program installed here, which is how this script knows its own files.
$Receipt = Join-Path $Prefix 'openjiuwen.sha256'

function Get-Hash($Path) { (Get-FileHash -LiteralPath $Path -Algorithm SHA256).Hash.ToLower() }

function Get-Program($Name) { Join-Path $Bin "$Name$Exe" }

function Test-Ours($Path) {
    (Test-Path -LiteralPath $Path -PathType Leaf) -and (Test-Path -LiteralPath $Receipt) -and
        ((Get-Content -LiteralPath $Receipt) -contains (Get-Hash $Path))
}

function Find-OnPath($Name) {
    Get-Command $Name -CommandType Application, ExternalScript -ErrorAction Ignore |
        Select-Object -First 1 -ExpandProperty Source
}

# The names that would neither overwrite nor hide another program.
function Select-Name {
    foreach ($name in $Names) {
        $program = Get-Program $name
        $rival = if (Test-Path -LiteralPath $program) { $program } else { Find-OnPath $name }
        if (-not $rival -or (Test-Ours $rival)) { $name }
        else { Write-Host "$rival is another program, so it keeps the name ``$name``." }
    }
}

function Copy-Source($From, $To, $Advice) {
    try {
        if ($From -match '^https?://') { Invoke-WebRequest -UseBasicParsing -Uri $From -OutFile $To }
        elseif ($From -match '^file://') { [IO.File]::Copy(([uri] $From).LocalPath, $To) }
        else { [IO.File]::Copy((Resolve-Place $From), $To) }
    } catch {
        throw "cannot read $From$Advice ($($_.Exception.GetBaseException().Message))"
    }
}

function Get-ListedHash($Stage) {
    $null = $Source -match '^(.*?)([^/\\?]*)(\?.*)?$'
    $sums, $archive, $copy = "$($Matches[1])SHA256SUMS", $Matches[2], (Join-Path $Stage 'sums')
    Copy-Source $sums $copy '; put it there, or give -Sha256 HASH'
    foreach ($line in Get-Content -LiteralPath $copy -Encoding UTF8) {
        if ($line -match '^(\w{64}) [ *](\./)?(.*)$' -and $Matches[3] -eq $archive) { return $Matches[1] }
    }
    throw "$sums does not list $archive"
}

function Expand-Release($Stage) {
    $archive = Join-Path $Stage 'archive.tar.gz'
    Copy-Source $Source $archive
    $expected = if ($Sha256) { $Sha256 } else { Get-ListedHash $Stage }
    $actual = Get-Hash $archive
    if ($actual -ne $expected) { throw "the SHA-256 of $Source is $actual, not $expected; download it again" }
    # Git's tar would take a drive letter for a host's name.
    Push-Location -LiteralPath $Stage
    try { tar -xzf archive.tar.gz --strip-components 1 } finally { Pop-Location }
    if ($LASTEXITCODE) { throw "$Source is not a tar.gz archive" }
    $program = Join-Path $Stage "agent$Exe"
    if (-not (Test-Path -LiteralPath $program)) { throw "$Source holds no agent for this system" }
    $program
}

function Build-Source($Stage) {
    if ($Sha256) { throw "-Sha256 is for a .tar.gz archive, and $Source is not one" }
    if (-not (Find-OnPath cargo)) { throw 'building needs Rust (https://rustup.rs); or install from a release archive' }
    if ($Source -match '^[^/\\]{2,}:') {
        $checkout = Join-Path $Stage 'checkout'
        git clone -q --depth 1 -- $Source $checkout | Out-Host
        if ($LASTEXITCODE) { throw "cannot clone $Source" }
    } else {
        # Windows PowerShell garbles an argument that has a space and ends in a backslash.
        $checkout = (Resolve-Place $Source).TrimEnd('\')
    }
    if (-not (Test-Path -LiteralPath (Join-Path $checkout 'Cargo.toml'))) {
        throw "$Source is no checkout, git URL or .tar.gz archive"
    }
    $built, $path = (Join-Path $Stage 'bin'), $env:PATH
    # With the stage on PATH, cargo gives no advice about adding it.
    $env:PATH += [IO.Path]::PathSeparator + $built
    try { cargo install --locked --no-track --path $checkout --root $Stage --bin agent | Out-Host }
    finally { $env:PATH = $path }
    if ($LASTEXITCODE) { throw 'the build failed; it needs a current stable Rust and a C compiler' }
    Join-Path $built "agent$Exe"
}

# Windows lets a running program be renamed but not removed. A later run removes what is left.
function Remove-Program($Name) {
    $program = Get-Program $Name
    if (Test-Ours $program) { [IO.File]::Move($program, "$program.$(New-Guid).replaced") }
    Get-ChildItem -LiteralPath $Bin -Filter "$Name$Exe.*.replaced" | Remove-Item -ErrorAction Ignore
}

function Show-PathAdvice($Name) {
    $found = Find-OnPath $Name
    if ($found -eq (Get-Program $Name)) { return }
    if ($found) { "$found comes first on your PATH." } else { "$Bin is not on your PATH." }
    $folder = [Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($Bin)
    if ($Exe) {
        'Run this once, and open a new terminal:'
        "  [Environment]::SetEnvironmentVariable('Path', '$folder;' + [Environment]::GetEnvironmentVariable('Path', 'User'), 'User')"
    } else {
        'Add this line to $PROFILE, and open a new terminal:'
        "  `$env:PATH = '${folder}:' + `$env:PATH"
    }
}

# Nothing that is installed is touched until the new program has run.
function Install-Agent($Stage) {
    $free = @(Select-Name)
    if (-not $free) { throw 'both names are taken; remove or rename one of those programs' }
    $program = if ($Source -match '\.tar\.gz(\?.*)?$') { Expand-Release $Stage } else { Build-Source $Stage }
    $version = try { & $program --version } catch { $null }
    if ($LASTEXITCODE -or -not $version) { throw "the program in $Source does not run on this system" }
    $null = [IO.Directory]::CreateDirectory($Bin)
    Add-Content -LiteralPath $Receipt (Get-Hash $program)
    foreach ($name in $free) {
        $copy = Join-Path $Stage "$name.new"
        [IO.File]::Copy($program, $copy)
        Remove-Program $name
        [IO.File]::Move($copy, (Get-Program $name))
    }
    "Installed $version in $Bin, as: $free"
    Show-PathAdvice $free[0]
}

if ($Uninstall) {
    if (-not (Test-Path -LiteralPath $Receipt)) { throw "this script has installed nothing in $Prefix; give its -Prefix" }
    if (Test-Path -LiteralPath $Bin) { foreach ($name in $Names) { Remove-Program $name } }
    Remove-Item -LiteralPath $Receipt
    "Removed agent from $Prefix. Settings and conversations are still in ~/.openjiuwen."
    return
}

if (-not $Source) {
    if (-not $PSScriptRoot -or -not (Test-Path -LiteralPath (Join-Path $PSScriptRoot 'Cargo.toml'))) {
        throw 'name a checkout, a git URL or a release archive'
    }
    $Source = $PSScriptRoot
}
$Stage = [IO.Directory]::CreateDirectory((Join-Path $Prefix "stage-$([IO.Path]::GetRandomFileName())")).FullName
try { Install-Agent $Stage } finally { Remove-Item -LiteralPath $Stage -Recurse -Force -ErrorAction Ignore }
