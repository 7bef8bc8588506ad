# Other compilers link librdmascope.a, so it must hold ordinary objects.
%global _lto_cflags %{nil}

# The library is preloaded by its path, and nothing links to it.
%global __provides_exclude_from ^%{_prefix}/lib/%{name}/

Name:           rdmascope
Version:        0.2.0
Release:        1%{?dist}
Summary:        BPF tracer for storage over RDMA

License:        GPL-2.0-only OR BSD-2-Clause
Source0:        %{name}-%{version}.tar.gz
Source1:        %{name}.sysusers

ExclusiveArch:  x86_64 aarch64

BuildRequires:  bpftool
BuildRequires:  clang
BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libbpf)
BuildRequires:  pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libmnl)
BuildRequires:  pkgconfig(libseccomp)
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  pkgconfig(libtirpc)
BuildRequires:  pkgconfig(libzstd)
BuildRequires:  pkgconfig(mount)
BuildRequires:  pkgconfig(ncursesw)
BuildRequires:  rdma-core-devel
BuildRequires:  systemd-rpm-macros
BuildRequires:  systemtap-sdt-devel
BuildRequires:  uthash-devel
%{?sysusers_requires_compat}

%description
Shows which RDMA storage connection is in trouble, where its time goes, and
what failed first. It covers NFS, iSER, NVMe-oF, SRP and RTRS, their targets,
and programs that use libibverbs.

%package devel
Summary:        Tracepoints that let rdmascope trace a transport in user space
Provides:       %{name}-static = %{version}-%{release}
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description devel
The headers and the static library with which an RDMA transport in user space
emits the events that rdmascope counts.

%prep
%autosetup

%build
%set_build_flags
%make_build V=1

%install
%make_install PREFIX=%{_prefix} LIBDIR=%{_libdir} UNITDIR=%{_unitdir}
install -D -p -m 644 tools/dist/checks/sos %{buildroot}%{_sysconfdir}/sos/extras.d/%{name}
install -d %{buildroot}%{_sharedstatedir}/%{name}
rm %{buildroot}%{_pkgdocdir}/LICENSE
ln -sf %{name} %{buildroot}%{_datadir}/bash-completion/completions/%{name}-load
# The tools that split off the debugging information pass over a file that is not executable.
chmod 755 %{buildroot}%{_prefix}/lib/%{name}/*.so

%check
# Tracing needs root, but the reference data path does not.
build/rdmascope-load --count 1000

%pre
%sysusers_create_compat %{SOURCE1}

%post
%tmpfiles_create %{_tmpfilesdir}/%{name}.conf
%systemd_post %{name}.service

%preun
%systemd_preun %{name}.service

%postun
%systemd_postun_with_restart %{name}.service

%files
%license LICENSE
%{_pkgdocdir}/
%{_bindir}/%{name}
%{_bindir}/%{name}-load
%{_prefix}/lib/%{name}/
%{_datadir}/%{name}/
%{_datadir}/bash-completion/
%{_mandir}/man1/%{name}-load.1*
%{_mandir}/man8/%{name}.8*
%{_unitdir}/%{name}.service
%{_sysusersdir}/%{name}.conf
%{_tmpfilesdir}/%{name}.conf
%dir %{_sysconfdir}/sos
%dir %{_sysconfdir}/sos/extras.d
%config(noreplace) %{_sysconfdir}/sos/extras.d/%{name}
# Recordings are the user's, so removing the package leaves a folder that has any.
%dir %attr(2750,root,%{name}) %{_sharedstatedir}/%{name}

%files devel
%{_includedir}/%{name}/
%{_libdir}/lib%{name}.a
%{_libdir}/pkgconfig/%{name}.pc

%changelog
* Thu Dec 31 2026 Rdmascope maintainers <maintainers@users.noreply.rdmascope.example> - 0.2.0-1
- See CHANGELOG.md

* Thu Dec 31 2026 Rdmascope maintainers <maintainers@users.noreply.rdmascope.example> - 0.1.0-1
- First package
