# The libraries that users link, and how they are installed and packaged.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# One object in which only amdcc_* is global, so that even the static library can't clash with its host's names.
set(whole ${CMAKE_CURRENT_BINARY_DIR}/amdcc.o)
add_custom_command(OUTPUT ${whole} DEPENDS amdcc_internal VERBATIM
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation --whole-archive $<TARGET_FILE:amdcc_internal> -o ${whole}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${whole})
add_custom_target(amdcc_whole DEPENDS ${whole})

foreach(kind IN ITEMS STATIC SHARED)
    string(TOLOWER ${kind} name)
    add_library(amdcc_${name} ${kind} ${whole})
    add_library(amdcc::${name} ALIAS amdcc_${name})
    add_dependencies(amdcc_${name} amdcc_whole)
    set_target_properties(amdcc_${name} PROPERTIES OUTPUT_NAME amdcc EXPORT_NAME ${name} LINKER_LANGUAGE C
        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    target_include_directories(amdcc_${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(amdcc_${name} PRIVATE m)
endforeach()

# A project that embeds amdcc installs what it chooses.
if(NOT PROJECT_IS_TOP_LEVEL)
    return()
endif()

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/amdcc)
install(TARGETS amdcc amdrun)
install(TARGETS amdcc_static amdcc_shared EXPORT amdcc INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/amdcc TYPE INCLUDE)
install(EXPORT amdcc NAMESPACE amdcc:: FILE amdccConfig.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(amdccConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/amdccConfigVersion.cmake DESTINATION ${cmake_folder})

# Its paths are relative to itself, so that a package can be unpacked anywhere.
file(RELATIVE_PATH pc_to_includes ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(amdcc.pc.in amdcc.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/amdcc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Each adapter finds amdcc by its own place.
install(PROGRAMS ../adapters/amdcc_hipcc.py TYPE BIN RENAME amdcc-hipcc)
install(FILES ../adapters/amdcc_triton.py DESTINATION ${CMAKE_INSTALL_LIBDIR}/amdcc/python)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/man/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC PATTERN man EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The amdcc project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libc6)
include(CPack)
